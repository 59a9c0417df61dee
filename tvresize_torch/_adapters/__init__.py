"""Other libraries' interfaces, translated to and from ours. No image arithmetic is here."""
