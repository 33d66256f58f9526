from pages.widgets.frame import page

with page("Compare", "") as view:
    pass
