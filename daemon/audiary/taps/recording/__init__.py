"""The audio that Audiary keeps: examples of each sound, and clips. Importing this loads no audio library."""
