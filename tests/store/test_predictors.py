from steelyard.store import predictors


def test_repeated_swap_adds_one_version(database, monkeypatch):
    run_script = database.run

    def run_script_twice(*arguments):
        run_script(*arguments)
        return run_script(*arguments)

    monkeypatch.setattr(database, "run", run_script_twice)
    entry = predictors.add_version(database, "tenant", "name", {"weights": [1]}, {}, {})
    assert [version["version"] for version in entry["versions"]] == [1]
    assert predictors.find_predictor_entry(database, "tenant", "name") == entry
