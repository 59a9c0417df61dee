"""Examples. Run one with `python -m examples.NAME`.

photo.jpg shows the launch of DSCOVR on a Falcon 9. SpaceX took it and released it into the public
domain; this copy is from scikit-image's sample data.
"""

from pathlib import Path

PHOTO = Path(__file__).with_name("photo.jpg")
