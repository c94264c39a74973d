"""Feed a PyTorch model batches of chosen frames.

Usage: python data_loader.py VIDEO...
"""

import sys

from torch.utils.data import DataLoader, Dataset

import vidsift


class ChosenFrames(Dataset):
    def __init__(self, videos):
        self.videos, self.selector = videos, vidsift.Selector(device="cpu")

    def __len__(self):
        return len(self.videos)

    def __getitem__(self, number):
        selection = self.selector.select(self.videos[number], k=8, max_side=448)
        return selection.to_array(size=(224, 224), pad=True)


if __name__ == "__main__":
    for batch in DataLoader(ChosenFrames(sys.argv[1:]), batch_size=2, num_workers=2):
        print(tuple(batch.shape))  # videos, frames, height, width, colours
