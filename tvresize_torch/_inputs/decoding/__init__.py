"""Image files to pixels: by our kernels where they give Pillow's, and otherwise by Pillow."""
