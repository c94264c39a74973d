from small.backbones import any_model, folder, folders, labelled
from small.teacher import dataset, hub, teacher
