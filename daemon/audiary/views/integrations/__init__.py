"""MQTT, webhooks and metrics. Each takes the daemon's events on a thread of its own, so none can stall listening."""
