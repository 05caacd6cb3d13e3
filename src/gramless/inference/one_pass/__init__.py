"""Two-sample tests that read each row once, in constant memory."""
