from small.backbones import folder, folders, labelled
from small.teacher import dataset, hub, teacher
