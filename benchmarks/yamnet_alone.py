"""The speed baseline with the model: YAMNet once a second over all of a 16 kHz mono file, as fixed-class monitors do.

python benchmarks/yamnet_alone.py MODEL FILE
"""

import sys

import soundfile
from ai_edge_litert.interpreter import Interpreter

RATE, WINDOW = 16_000, 15_600

if __name__ == "__main__":
    model = Interpreter(sys.argv[1], num_threads=1)
    model.allocate_tensors()
    samples, scores = model.get_input_details()[0]["index"], model.get_output_details()[0]["index"]
    for block in soundfile.blocks(sys.argv[2], 60 * RATE, dtype="float32"):
        for second in block[: len(block) // RATE * RATE].reshape(-1, RATE):
            model.set_tensor(samples, second[:WINDOW])
            model.invoke()
            model.get_tensor(scores).argmax()
