"""The public functions: each checks its arguments, and states its work as calls of the ops."""
