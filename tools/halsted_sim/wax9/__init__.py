"""An emulated WAX9. It shares no code with the driver, so that each checks the other."""
