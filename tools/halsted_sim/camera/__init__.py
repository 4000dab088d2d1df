"""Stand-ins for a Pi camera and a USB camera, for the real drivers to run on."""
