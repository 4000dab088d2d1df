"""Pi cameras, USB cameras, and video files played as a camera."""
