"""Whatever users hold as images, turned into tensors on the device that will read them."""
