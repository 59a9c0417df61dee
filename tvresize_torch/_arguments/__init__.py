"""The rules for each kind of argument. They trace under `torch.compile` with symbolic sizes."""
