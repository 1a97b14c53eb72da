"""What the synthesizer draws. Each scene is a function that makes a batch of surfaces."""
