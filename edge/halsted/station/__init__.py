"""The daemon: life cycle, supervision, outbox and MQTT."""
