"""Print Audiary's alerts: python subscriber.py ENDPOINT, with the endpoint from `audiary status`."""

import json
import sys

import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1])
socket.subscribe("alert/")  # "sound." gives all sound events, and "" everything
while True:
    topic, body = socket.recv_multipart()
    alert = json.loads(body)
    other = "signs of people" if alert["reason"] == "people" else "unusual sound"
    print(alert["time"], alert["source"], alert["rule"] or alert["label"] or other, flush=True)
