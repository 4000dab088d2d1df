"""The Axivity WAX9 motion sensor, over Bluetooth Classic serial or BLE."""
