from pages.widgets.frame import page

with page("Review", "") as view:
    pass
