"""An NDI Aurora, emulated at its serial port."""
