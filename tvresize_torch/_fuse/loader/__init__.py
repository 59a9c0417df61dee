"""A fused DataLoader. docs/internals/loader.md follows a batch through it."""
