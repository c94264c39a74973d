from browsing import browser, page
from coloured import flags, model, story
