"""What depends on what: HSIC, COCO, and tests of joint and conditional independence."""
