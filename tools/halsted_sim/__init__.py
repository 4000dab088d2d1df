"""Device emulators, a simulated trainee and the demo."""
