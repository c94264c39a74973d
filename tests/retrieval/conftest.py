from coloured import embedded, flags, model, story
