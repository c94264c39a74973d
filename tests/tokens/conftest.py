from small.backbones import any_model, folder, folders, labelled
from small.captioners import checkpoints
from small.teacher import dataset, hub, teacher
