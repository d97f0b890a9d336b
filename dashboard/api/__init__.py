"""The routes that programs call with a token."""
