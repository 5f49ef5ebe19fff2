"""What surrounds a listener on stage: inputs, OSC, and recording takes."""

from earmark.events.live.following import Follower
from earmark.events.live.inputs import Block, FileInput, Input, RawInput
from earmark.events.live.microphone import Device, Microphone, input_devices
from earmark.events.live.osc import OscReceiver, OscSender
from earmark.events.live.recording import Recorder, Recording, class_folder
from earmark.events.live.teaching import Teacher

__all__ = [
    "Block",
    "Device",
    "FileInput",
    "Follower",
    "Input",
    "Microphone",
    "OscReceiver",
    "OscSender",
    "RawInput",
    "Recorder",
    "Recording",
    "Teacher",
    "class_folder",
    "input_devices",
]
