"""The Triton back end. Importing anything in here loads PyTorch."""
