"""ZeroMQ: the publisher, the request socket, CURVE keys, and the hub that feeds them from the journal."""
