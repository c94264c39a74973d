from small.teacher import dataset, hub, teacher
