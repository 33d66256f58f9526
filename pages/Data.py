from pages.widgets.frame import page

with page("Data", "") as view:
    pass
