from tests.assets.projects import command


def test_every_page_of_the_demo_is_whole_in_a_browser(tmp_path, visit):
    command("demo", tmp_path)
    results = tmp_path / "results"
    links = visit(results / "index.html").eval_on_selector_all(
        "td a", "a => a.map(a => a.getAttribute('href'))"
    )
    assert {results / link for link in links} == set(results.glob("*/*/report.html"))
    assert {link.split("/")[1] for link in links} == {"cohorts", "compendia", "references"}
    for path in (results / link for link in links):
        page = visit(path)
        shown = page.eval_on_selector_all("figure", "all => all.map(figure => figure.id)")
        assert shown
        assert set(shown) == {file.stem for file in path.parent.glob("figures/*.png")}
        assert page.locator(".failed, .omitted").all_inner_texts() == []
