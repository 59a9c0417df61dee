"""`enable`: other libraries' resize calls, translated to ours where the answer stays the same."""
