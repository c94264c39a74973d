from small.captioners import checkpoints
from small.teacher import dataset, hub, teacher
