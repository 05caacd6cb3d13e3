"""Frames, files, folders, databases and streams as Arrow data. `entrance` is the way in."""
