"""Worker CPU for predictions and text measures over HTTP, on a real server. Needs Linux."""

from pathlib import Path

from tests.harness import Server, wait_until
from tests.prediction.samples import generate_item_rows, generate_passage_rows


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def train(client, name, rows):
    job = client.put(f"/v1/predictors/{name}", json={"rows": rows}).raise_for_status().json()
    wait_until(
        lambda: client.get(f"/v1/jobs/{job['id']}").json()["status"] == "finished", timeout=300
    )


def main():
    with Server() as server:
        client, (worker,) = server.client, server.api_workers()

        def cost(path, body, calls):
            method = "GET" if body is None else "POST"
            for _ in range(3):
                client.request(method, path, json=body).raise_for_status()
            before = cpu_seconds(worker)
            for _ in range(calls):
                client.request(method, path, json=body).raise_for_status()
            return (cpu_seconds(worker) - before) / calls

        print(f"For comparison, /healthz: {1000 * cost('/healthz', None, 2000):.2f} ms")
        train(client, "features", generate_item_rows(1000))
        train(client, "text", generate_passage_rows(300))
        items = [{"features": row} for row in generate_item_rows(1000, seed=1)]
        path = "/v1/predictors/features/predictions"
        print(
            f"One prediction from features: {1000 * cost(path, {'items': items[:1]}, 2000):.2f} ms"
        )
        print(f"1,000 in one call: {1000 * cost(path, {'items': items}, 10):.0f} ms")
        texts = [
            " ".join(row["text"] for row in generate_passage_rows(3, seed)) for seed in range(200)
        ]
        words = sum(len(text.split()) for text in texts)
        seconds = cost(
            "/v1/predictors/text/predictions", {"items": [{"text": t} for t in texts]}, 5
        )
        print(f"Predictions from text: {words / seconds:,.0f} words a second")
        seconds = cost("/v1/texts/measure", {"texts": texts}, 5)
        print(f"The text measure: {words / seconds:,.0f} words a second")


if __name__ == "__main__":
    main()
