"""The devices that a user can ask for. It imports nothing heavy, so that the command's help can list them."""

from typing import Literal

Device = Literal["auto", "cpu", "cuda"]
