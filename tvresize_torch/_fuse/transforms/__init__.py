"""torchvision's and timm's transforms: a table of rules, and a walk through a pipeline."""
