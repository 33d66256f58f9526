from pages.widgets.frame import page

with page("Search", "") as view:
    pass
