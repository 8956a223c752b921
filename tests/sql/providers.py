"""Energy-Charts, Electricity Maps and the UK's Carbon Intensity API, on loopback.

Usage: providers.py FOLDER

It writes its port to FOLDER/port, and appends each request to FOLDER/requests as JSON. Before each
reply it reads FOLDER/plan.json, whose members are all optional:

  replies   [{match, status, body, headers, times, endless}]: answers a path that has `match`
  values    {unix seconds: value}: in place of the usual ones; "absent" leaves the time out
  shift     added to every usual value, as a revision would
  personal  true for an Electricity Maps token that gets neither old values nor forecasts

The paths, limits and shapes are those of the providers' API descriptions. The error texts, the 404
for a span without data, and the UK's extra first half-hour are as their clients report them.
"""

import json
import re
import sys
import time
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

FOLDER = Path(sys.argv[1])
TOKEN = "made-up-token-4711"
HOUR, DAY = 3600, 86400
QUARTER_HOURS_SINCE = 1759269600  # 1 October 2025 in Central Europe


class Refusal(Exception):
    pass


def seconds(text):
    return int(datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp())


def shown(moment, form):
    return datetime.fromtimestamp(moment, timezone.utc).strftime(form)


def points(plan, times, base):
    """The usual value is the base plus the number of the quarter-hour in its day of UTC."""
    for moment in times:
        usual = base + plan.get("shift", 0) + moment % DAY // 900
        value = plan.get("values", {}).get(str(moment), usual)
        if value != "absent":
            yield moment, value


def charts_times(query, now):
    start, end = seconds(query["start"]), min(seconds(query["end"]), now // DAY * DAY + 2 * DAY - 1)
    times = [t for t in range(-(-start // 900) * 900, end + 1, 900)
             if t >= QUARTER_HOURS_SINCE or t % HOUR == 0]
    if not times:
        raise Refusal(404, "no content available")
    return times


def charts_prices(plan, query, now):
    if query["bzn"] not in ("DE-LU", "SE4"):
        raise Refusal(422, {"detail": [{"loc": ["query", "bzn"], "msg": "unknown bidding zone",
                                        "type": "value_error"}]})
    prices = dict(points(plan, charts_times(query, now), 100))
    return {"license_info": "CC BY 4.0 from a simulated market", "unix_seconds": list(prices),
            "price": list(prices.values()), "unit": "EUR / MWh", "deprecated": False}


def charts_intensities(plan, query, now):
    if query["country"] != "de":
        raise Refusal(400, "unknown country")
    values = dict(points(plan, charts_times(query, now), 300))
    return {"unix_seconds": list(values), "deprecated": False,
            "co2eq": [v if t < now - HOUR else None for t, v in values.items()],
            "co2eq_forecast": [None if t < now - HOUR else v for t, v in values.items()]}


def maps(plan, what, query, token, now):
    if token != TOKEN:
        raise Refusal(401, {"error": "Invalid auth-token", "message": "The token is invalid."})
    # For a zone that it does not know, it takes the caller's.
    zone = query["zone"] if query["zone"] in ("DE", "IN-WE") else "DK-DK2"
    factor = query.get("emissionFactorType", "lifecycle")
    hour = now // HOUR * HOUR
    if plan.get("personal") and what != "history":
        raise Refusal(401, {"error": f"Request unauthorized for zoneKey={zone},requestType={what}.",
                            "message": "You do not have access to this endpoint."})
    if what == "past-range":
        start, end = seconds(query["start"]), seconds(query["end"])
        if end - start > 10 * DAY:
            raise Refusal(400, {"error": "The range may not be longer than 10 days."})
        times = range(start // HOUR * HOUR, min(end, hour + 1), HOUR)
    elif what == "history":
        times = range(hour - 23 * HOUR, hour + 1, HOUR)
    else:
        times = range(hour, hour + int(query.get("horizonHours", 24)) * HOUR + 1, HOUR)
    entries = []
    for moment, value in points(plan, times, 400 if factor == "lifecycle" else 350):
        entry = {"carbonIntensity": value, "datetime": shown(moment, "%Y-%m-%dT%H:%M:%S.000Z")}
        if what != "forecast":
            entry |= {"zone": zone, "updatedAt": shown(now, "%Y-%m-%dT%H:%M:%S.123Z"),
                      "emissionFactorType": factor, "isEstimated": moment > now - 2 * HOUR}
        entries.append(entry)
    return {"zone": zone, "data" if what == "past-range" else what: entries}


def uk(plan, start, end, postcode, now):
    start, end = seconds(start), seconds(end)
    if end - start > 14 * DAY:
        raise Refusal(400, {"error": {"code": "400 Bad Request",
                                      "message": "The date range is longer than 14 days."}})
    times = range((start - 1) // 1800 * 1800, min(end, now + 2 * DAY), 1800)
    entries = []
    for moment, value in points(plan, times, 200):
        intensity = {"forecast": 150, "index": "moderate"}
        if not postcode:
            intensity["actual"] = value if moment < now - HOUR else None
        entries.append({"from": shown(moment, "%Y-%m-%dT%H:%MZ"),
                        "to": shown(moment + 1800, "%Y-%m-%dT%H:%MZ"), "intensity": intensity})
    if not postcode:
        return {"data": entries}
    if postcode != "RG10":
        raise Refusal(200, "")
    return {"data": {"regionid": 12, "shortname": "South England", "postcode": postcode,
                     "data": entries}}


class Handler(BaseHTTPRequestHandler):
    def answer(self, plan, now):
        address = urlsplit(self.path)
        path, query = address.path, dict(parse_qsl(address.query))
        if path == "/price":
            return charts_prices(plan, query, now)
        if path == "/co2eq":
            return charts_intensities(plan, query, now)
        if found := re.fullmatch("/v3/carbon-intensity/(past-range|history|forecast)", path):
            return maps(plan, found[1], query, self.headers["auth-token"], now)
        if found := re.fullmatch("/regional/intensity/([^/]+)/([^/]+)/postcode/([^/]+)", path):
            return uk(plan, *found.groups(), now)
        if found := re.fullmatch("/intensity/([^/]+)/([^/]+)", path):
            return uk(plan, *found.groups(), None, now)
        raise Refusal(400, {"detail": "no such path"})

    def send(self, status, body, headers=None, endless=False):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())
        while endless:
            self.wfile.write(b"0," * 65536)

    def do_GET(self):
        plan = json.loads((FOLDER / "plan.json").read_text())
        with open(FOLDER / "requests", "a") as log:
            print(json.dumps({"path": self.path, "at": time.time(),
                              "token": self.headers["auth-token"]}), file=log)
        for reply in plan.get("replies", []):
            if reply.get("match", "") in self.path and reply.get("times") != 0:
                reply["times"] = reply.get("times", -1) - 1
                (FOLDER / "plan.json").write_text(json.dumps(plan))
                return self.send(reply.get("status", 200), reply.get("body", ""),
                                 reply.get("headers"), reply.get("endless"))
        try:
            self.send(200, self.answer(plan, int(time.time())))
        except Refusal as refusal:
            self.send(*refusal.args)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
(FOLDER / "port").write_text(str(server.server_port))
server.serve_forever()
