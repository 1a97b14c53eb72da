"""Remove glare in a PyTorch DataLoader's workers: python examples/data_loader.py PICTURE..."""

import sys

import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset

import deglare


class WithoutGlare(Dataset):
    def __init__(self, paths):
        # One thread each, since the workers already fill the cores.
        self.paths, self.remover = paths, deglare.Remover(device="cpu", threads=1)

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        with Image.open(self.paths[index]) as image:
            result = self.remover(image.convert("RGB").resize((384, 384)))
        return torch.from_numpy(result.diffuse).movedim(2, 0)


if __name__ == "__main__":
    for batch in DataLoader(WithoutGlare(sys.argv[1:]), batch_size=8, num_workers=2):
        print(tuple(batch.shape))
