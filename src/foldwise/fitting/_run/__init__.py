"""The one planner and the one worker, which every call that fits is built on."""
