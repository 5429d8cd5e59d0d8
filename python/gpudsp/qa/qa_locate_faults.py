# SPDX-License-Identifier: GPL-3.0-or-later
"""The locator among a field's faults: an `ok` fix can be trusted, and good data give one."""

import numpy as np
import pytest

from site_simulation import (
    BEACONS,
    EPOCH,
    STATIONS,
    Simulation,
    east_north,
    finished_locator,
    locate,
    of,
    statuses,
)

THREE = {name: STATIONS[name] for name in ("hill", "mill", "tower")}
FOUR = {name: STATIONS[name] for name in ("hill", "mill", "pond", "wood")}
THREE_BEACONS = BEACONS | {"b3": (300, 1500, 20)}


def flock(seconds=30, tags=10, reach=1000, **settings):
    scene = Simulation(seconds, **{"sigma": 2e-9, "beacon_sigma": 2e-9} | settings)
    for index in range(tags):
        start, velocity = scene.random.uniform(-reach, reach, 2), scene.random.normal(0, 8, 2)
        scene.add_tag(f"tag{index}", start, velocity)
    return scene


def is_tag(found):
    return found["code"].startswith("tag")


def seconds_of(fix):
    return fix["time_seconds"] - EPOCH + fix["time_fraction"]


def trusted(scene, fixes, least_share, least_inside=0.92):
    """The `ok` fixes, of which there must be enough, and hardly any far outside its ellipse."""
    good = [fix for fix in fixes if fix["status"] == "ok"]
    assert len(good) >= least_share * len(fixes)
    errors = scene.errors_in_ellipses(good)
    assert np.mean(errors <= 1) >= least_inside
    assert np.mean(errors > 2) < 0.01
    return good


def spoil(scene, share, count, seconds):
    """Moves `count` arrivals of a share of the tags' later packets."""
    names = list(scene.site["stations"])
    for first in range(0, len(scene.detections), len(names)):
        packet = scene.detections[first : first + len(names)]
        if is_tag(packet[0]) and packet[0]["t"] > 5 and scene.random.uniform() < share:
            for index in scene.random.choice(len(names), count, replace=False):
                packet[index]["t"] += scene.random.uniform(*seconds)


@pytest.mark.parametrize("stations", [THREE, FOUR, STATIONS], ids=len)
def test_clean_data_teach_nothing_and_lose_no_fix(stations):
    scene = flock(stations=stations, reach=500)
    locator = finished_locator(scene)
    fixes = locator.collect()
    unchecked = [fix for fix in fixes if fix["status"] != "ok"]
    assert statuses(unchecked) == ({"unchecked": 20} if stations is THREE else {})
    assert all(seconds_of(fix) < 2.2 for fix in unchecked)
    assert np.mean([fix["height"] == 10 for fix in fixes]) > 0.99
    for station in stations:
        assert locator.tally(station).timing_error == 0
        assert abs(locator.tally(station).timing_bias) < 1e-12


@pytest.mark.parametrize("beacons_too", [False, True])
@pytest.mark.parametrize("stations", [THREE, FOUR, STATIONS], ids=len)
def test_ellipses_hold_the_truth_among_echoes(stations, beacons_too):
    scene = flock(60, stations=stations, reach=500)
    scene.echo(25e-9, lambda found: beacons_too or is_tag(found))
    locator = finished_locator(scene)
    good = trusted(scene, locator.collect(), 0.88, 0.9)
    assert scene.share_inside_ellipses(good) < 0.99
    errors = [locator.tally(station).timing_error for station in stations]
    assert np.mean(errors) == pytest.approx(25e-9, rel=0.25)


@pytest.mark.parametrize("sigma", [20e-9, 300e-9])
def test_a_noisy_station_is_found_and_counts_for_less(sigma):
    scene = flock(40)
    for found in filter(of("pond"), filter(is_tag, scene.detections)):
        found["t"] += scene.random.normal(0, sigma)
    locator = finished_locator(scene)
    good = trusted(scene, locator.collect(), 0.95)
    assert scene.rms(good[100:]) < 1
    assert locator.tally("pond").timing_error == pytest.approx(sigma, rel=0.25)
    assert locator.tally("hill").timing_error < 3e-9


def test_one_tag_among_echoes_widens_only_its_own_ellipses():
    scene = flock(60)
    scene.echo(30e-9, lambda found: found["code"] == "tag0")
    fixes = locate(scene)
    trusted(scene, [fix for fix in fixes if fix["code"] == "tag0"][3:], 0.9, 0.8)
    others = trusted(scene, [fix for fix in fixes if fix["code"] != "tag0"], 0.98)
    assert np.median([fix["semi_major"] for fix in others]) < 1.5


@pytest.mark.parametrize("seconds", [(2e-7, 1e-6), (2e-6, 8e-6), (-8e-6, -2e-6)], ids=str)
def test_the_track_shows_a_wrong_time_among_three(seconds):
    scene = flock(stations=THREE, reach=500)
    spoil(scene, 0.12, 1, seconds)
    fixes = locate(scene)
    assert scene.errors_in_ellipses(trusted(scene, fixes, 0.78)).max() < 2
    refused = [fix for fix in fixes if fix["status"] == "off_track"]
    assert len(refused) > 15
    assert np.abs(track_errors(scene, refused)).max() < 5


@pytest.mark.parametrize("stations, count", [(FOUR, 1), (STATIONS, 2)], ids=["1_of_4", "2_of_5"])
def test_the_track_picks_the_three_good_times(stations, count):
    scene = flock(stations=stations, tags=20)
    spoil(scene, 0.2, count, (1e-6, 4e-6))
    good = trusted(scene, locate(scene), 0.97)
    assert np.abs(scene.errors(good)).max() < 15
    assert sum(len(fix["outlier"].split(", ")) == count and fix["used"] == 3 for fix in good) > 70


@pytest.mark.parametrize("start", [-np.inf, 15])
@pytest.mark.parametrize("beacons", [BEACONS, THREE_BEACONS], ids=len)
def test_a_beacon_that_has_moved_is_named_and_left_out(beacons, start):
    scene = flock(tags=4, beacons=beacons)
    scene.move_beacon("b2", -90, 120, start)
    locator = finished_locator(scene)
    assert scene.rms(trusted(scene, locator.collect(), 0.97)) < 1.2
    moves = {code: locator.report(code).moved for code in beacons}
    assert moves == pytest.approx(dict.fromkeys(beacons, 0) | {"b2": 150}, rel=0.02)


def test_earlier_fixes_do_not_vouch_for_the_clocks_after_a_beacons_small_move():
    scene = flock(80, tags=8, stations=FOUR, sigma=3e-9, beacon_sigma=3e-9)
    scene.move_beacon("b1", 12, 0, 40)
    trusted(scene, between(locate(scene), 40), 0.95, 0.9)


def test_a_beacon_that_is_put_back_is_used_again():
    scene = flock(50, tags=2)
    scene.move_beacon("b2", 40, 30, 12)
    scene.move_beacon("b2", -40, -30, 30)
    scene.lose(lambda found: found["code"] == "b1" and found["t"] > 42)
    locator = finished_locator(scene)
    trusted(scene, locator.collect(), 0.97, 0.85)
    assert locator.report("b2").moved == 0


@pytest.mark.parametrize("start", [-np.inf, 15])
def test_tags_make_up_for_a_sole_beacon_that_has_moved(start):
    scene = flock(40, tags=20, reach=2000, beacons={"b1": BEACONS["b1"]})
    scene.move_beacon("b1", 160, -120, start)
    locator = finished_locator(scene)
    good = trusted(scene, locator.collect(), 0.7)
    assert scene.rms(good[-200:]) < 2
    assert locator.report("b1").moved == pytest.approx(200, rel=0.05)


def test_three_stations_give_no_ok_fix_after_their_sole_beacon_jumps():
    scene = flock(tags=3, reach=500, stations=THREE, beacons={"b1": BEACONS["b1"]})
    scene.move_beacon("b1", 100, 150, 15)
    good = trusted(scene, locate(scene), 0.2)
    assert max(map(seconds_of, good)) < 15


@pytest.mark.parametrize("beacons, status", [(BEACONS, "unchecked"), (THREE_BEACONS, "ok")])
def test_a_steady_echo_on_a_beacons_path_is_taken_out(beacons, status):
    scene = flock(tags=3, reach=500, stations=THREE, beacons=beacons)
    scene.delay(3e-7, of("mill", "b2"))
    locator = finished_locator(scene)
    fixes = locator.collect()[9:]
    assert set(statuses(fixes)) == {status} and scene.rms(fixes) < 2
    biases = locator.report("b2").path_biases
    assert biases == pytest.approx({"hill": 0, "mill": 3e-7, "tower": 0}, abs=5e-9)


@pytest.mark.parametrize("beacons", [{}, BEACONS], ids=["gps", "beacons"])
def test_the_stations_biases_are_learnt_from_the_tags(beacons):
    scene = flock(40, tags=20, reach=2000, beacons=beacons)
    delays = {"hill": -60e-9, "mill": 150e-9, "pond": 0, "tower": 30e-9, "wood": -20e-9}
    for found in filter(is_tag, scene.detections):
        found["t"] += delays[found["station"]]
    locator = finished_locator(scene)
    assert scene.rms(trusted(scene, locator.collect(), 0.95)[-200:]) < 1.5
    learnt = {station: locator.tally(station).timing_bias for station in delays}
    assert learnt == pytest.approx(delays, abs=4e-9)


def test_with_no_beacon_a_clock_offset_is_exact():
    scene = flock(5, tags=1, stations=THREE, reach=500, beacons={})
    scene.delay(18 + 4e-7, of("mill"))
    scene.site["stations"]["mill"] += (18 + 4e-7,)
    assert scene.rms(locate(scene)) < 2


@pytest.mark.parametrize("period", [0.1, 0.25])
def test_every_packet_of_a_fast_tag_gives_a_fix(period):
    scene = Simulation(20).add_tag("swift", (300, -200), (25, 0), period=period)
    scene.lose(lambda found: found["station"] == "pond" and scene.random.uniform() < 0.3)
    fixes = locate(scene)
    assert len(fixes) == len(scene.truth["swift"])
    # The shared time is off by more than a period, which the truth must follow.
    ahead = seconds_of(fixes[0]) - scene.truth["swift"][0][0]
    scene.truth["swift"] = [(time + ahead, place) for time, place in scene.truth["swift"]]
    assert scene.rms(trusted(scene, fixes, 0.99, 0.88)) < 2


def test_the_height_is_solved_for_when_the_times_contradict_the_sites():
    scene = flock(40, tags=4)
    for index, start in enumerate([(1500, 900), (-1200, -1000), (0, 2000), (1800, -1200)]):
        scene.add_tag(f"kite{index}", start, (-6, 4), height=300 + 100 * index)
    good = trusted(scene, locate(scene), 0.95)
    kites = [fix for fix in good if fix["code"].startswith("kite")]
    misses = [(fix["height"] - scene.true_place(fix)[2]) / fix["height_sigma"] for fix in kites]
    assert np.mean(np.abs(misses) < 2) > 0.9
    assert np.median([fix["height_sigma"] for fix in kites]) < 15
    assert np.mean([fix["height"] == 10 for fix in good if is_tag(fix)]) > 0.95


def test_small_steady_errors_of_each_tag_do_not_pass_for_heights():
    scene = flock(30, tags=30, reach=1500, sigma=4e-9)
    for code in sorted(scene.truth.keys() - BEACONS.keys()):
        for station in STATIONS:
            scene.delay(scene.random.normal(0, 3e-9), of(station, code))
    assert np.mean([fix["height"] == 10 for fix in locate(scene)]) > 0.98


def test_aircraft_are_placed_by_gps_clocks_across_hundreds_of_kilometres():
    stations = {name: (30 * east, 30 * north, 400) for name, (east, north, _) in STATIONS.items()}
    scene = Simulation(120, stations, sigma=50e-9, beacons={})
    for index in range(20):
        start, height = scene.random.uniform(-6e4, 6e4, 2), scene.random.normal(1e4, 2000)
        scene.add_tag(f"tag{index}", start, (200, -120), period=10, height=height)
    good = trusted(scene, locate(scene, tag_height=1e4, height_sigma=2500, max_error=1000), 0.97)
    assert np.median([fix["speed"] for fix in good[40:]]) == pytest.approx(233, rel=0.02)


def track_errors(scene, fixes):
    places = [(fix["track_latitude"], fix["track_longitude"], 10) for fix in fixes]
    return np.array(list(map(east_north, map(scene.true_place, fixes), places)))


def test_a_track_is_better_than_its_fixes_and_follows_a_take_off_and_a_turn():
    scene = Simulation(150, sigma=20e-9)
    place = np.array([-800.0, 200.0])
    for time in range(150):
        place += (0, 0) if time < 50 else (12, 0) if time < 100 else (0, -20)
        scene.send("owl", time, scene.place(*place), scene.sigma)
    fixes = locate(scene)
    assert statuses(fixes) == {"ok": 150}
    errors = np.hypot(*track_errors(scene, fixes).T)
    assert np.sqrt(np.mean(errors**2)) < 0.8 * scene.rms(fixes)
    assert np.mean(errors < [fix["track_semi_major"] for fix in fixes]) > 0.93
    assert np.isnan(fixes[0]["speed"]) and fixes[49]["speed"] < 0.5
    assert (fixes[99]["speed"], fixes[149]["speed"]) == pytest.approx((12, 20), abs=1)
    headings = fixes[99]["track_heading"], fixes[149]["track_heading"]
    assert headings == pytest.approx((90, 180), abs=5)


def test_a_tag_that_is_carried_away_gets_a_new_track():
    scene = Simulation(30, THREE)
    for time in range(30):
        scene.send("owl", time, scene.place(0, 0 if time < 15 else 700), scene.sigma)
    fixes = locate(scene)
    found = [fix["status"] for fix in fixes]
    # Among three stations, a lasting echo would look the same.
    assert found[14:16] == ["ok", "off_track"] and set(found[21:]) == {"unchecked"}
    assert np.abs(track_errors(scene, fixes[21:])).max() < 5


def between(fixes, start, end=np.inf):
    return [fix for fix in fixes if start < seconds_of(fix) < end]


@pytest.mark.parametrize("station", FOUR)
def test_a_lasting_echo_among_four_passes_for_neither_noise_nor_a_height(station):
    scene = flock(45, tags=4, reach=500, stations=FOUR, beacons={})
    scene.delay(3e-7, of(station, "tag0", 15))
    fixes = between([fix for fix in locate(scene) if fix["code"] == "tag0"], 15)
    good = trusted(scene, fixes, 0.9, 0.85)
    assert {(fix["outlier"], fix["height"]) for fix in good} == {(station, 10)}


@pytest.mark.parametrize("kites, status", [(1, "unchecked"), (4, "ok")])
def test_a_height_among_four_is_trusted_only_where_many_tags_are_aloft(kites, status):
    scene = flock(40, tags=4, stations=FOUR, beacons={})
    for index in range(kites):
        scene.add_tag(f"kite{index}", (1500 - 200 * index, 900), (3, 3), height=500)
    aloft = [fix for fix in between(locate(scene), 20) if not is_tag(fix)]
    assert statuses(aloft)[status] > 0.9 * len(aloft)
    assert scene.share_inside_ellipses(aloft) > 0.85


@pytest.mark.parametrize("station", FOUR)
def test_an_echo_from_the_start_among_four_gives_no_ok_height(station):
    scene = flock(30, tags=6, stations=FOUR, beacons={})
    scene.delay(1e-7, of(station, "tag0"))
    fixes = [fix for fix in between(locate(scene), 5) if fix["code"] == "tag0"]
    assert not [fix for fix in fixes if fix["status"] == "ok" and fix["height"] > 100]


@pytest.mark.parametrize("beacons", [{}, BEACONS], ids=["gps", "beacons"])
def test_a_lone_tag_among_three_is_not_ok_while_an_echo_lasts(beacons):
    scene = flock(60, tags=1, reach=500, stations=THREE, beacons=beacons)
    scene.delay(1e-6, of("mill", "tag0", 15, 35))
    fixes = locate(scene)
    assert "ok" not in statuses(between(fixes, 15.2, 34.8))
    trusted(scene, between(fixes, 43), 0.98, 0.8)


@pytest.mark.parametrize("wander", [1e-8, 1e-7])
def test_clocks_that_wander_more_than_the_site_says_keep_their_ellipses_true(wander):
    scene = flock(100, tags=3, reach=300, stations=THREE, wander=wander)
    trusted(scene, locate(scene, clock_wander=1e-9), 0.93)


def test_slow_tags_among_three_allow_for_echoes_that_their_tracks_cannot_show():
    scene = Simulation(300, THREE, sigma=2e-9, beacons={})
    for index in range(12):
        middle = scene.random.uniform(-500, 500, 2)
        for time in np.arange(scene.random.uniform(0, 8), 300, 8):
            place = middle + 300 * np.array([np.sin(time / 30), np.cos(time / 30)])
            scene.send(f"tag{index}", time, scene.place(*place), scene.sigma)
    for found in scene.detections:
        found["t"] += (scene.random.uniform() < 0.1) * 50e-9 * 40 ** scene.random.uniform()
    fixes = locate(scene)
    good = [fix for fix in fixes if fix["status"] == "ok"]
    assert len(good) > 0.4 * len(fixes) and scene.share_inside_ellipses(good) > 0.92


@pytest.mark.parametrize(
    "stations, beacons_too", [(THREE, True), (FOUR, False), (STATIONS, False)], ids=["3", "4", "5"]
)
def test_ellipses_hold_the_truth_among_steady_echoes(stations, beacons_too):
    inside = []
    for seed in range(5):
        scene = flock(
            30,
            15,
            600 if beacons_too else 1500,
            stations=stations,
            beacons=THREE_BEACONS,
            seed=seed,
        )
        for code in filter(lambda code: beacons_too or code.startswith("tag"), scene.truth):
            for station in stations:
                scene.delay(scene.random.exponential(20e-9), of(station, code))
        good = [fix for fix in locate(scene) if fix["status"] == "ok"]
        inside += list(scene.errors_in_ellipses(good) <= 1)
    assert len(inside) > 0.75 * 5 * 30 * 15 and np.mean(inside) > (0.8 if beacons_too else 0.9)


@pytest.mark.parametrize("stations", [THREE, FOUR], ids=len)
def test_ellipses_allow_for_the_steady_echoes_of_a_sole_beacon(stations):
    inside = []
    for seed in range(8):
        scene = flock(20, 6, 600, stations=stations, beacons={"b1": BEACONS["b1"]}, seed=seed)
        for station in stations:
            scene.delay(scene.random.exponential(30e-9), of(station, "b1"))
        good = [fix for fix in locate(scene) if fix["status"] == "ok"]
        inside += list(scene.errors_in_ellipses(good) <= 1)
    # A site's fixes share their error, so one site in eight may miss as a whole.
    assert len(inside) > 0.5 * 8 * 20 * 6 and np.mean(inside) > 0.85


def test_a_sole_beacons_move_that_looks_like_a_clocks_step_shows_in_the_tracks():
    scene = flock(40, tags=6, reach=500, stations=THREE, beacons={"b1": BEACONS["b1"]})
    scene.delay(5e-7, of("mill", "b1", 15))
    assert "ok" not in statuses(between(locate(scene), 16))


@pytest.mark.parametrize("tags", [2, 10])
def test_three_stations_give_no_ok_fix_while_a_gps_clock_has_stepped(tags):
    scene = flock(50, tags=tags, reach=500, stations=THREE, beacons={})
    scene.delay(1e-6, of("mill", start=15, end=30))
    fixes = locate(scene)
    assert "ok" not in statuses(between(fixes, 15, 30))
    trusted(scene, between(fixes, 37), 0.98, 0.85)


def test_echoes_that_agree_by_chance_are_no_step_of_a_clock():
    scene = flock(reach=500, stations=THREE, beacons={})
    scene.delay(1e-6, of("mill", start=15, end=16))
    locator = finished_locator(scene)
    trusted(scene, between(locator.collect(), 18), 0.98)
    assert locator.tally("mill").clock_step == 0


@pytest.mark.parametrize("stations, share", [(THREE, 0.05), (STATIONS, 0.12)], ids=["3", "5"])
def test_echoes_of_the_beacons_cost_the_tags_few_fixes(stations, share):
    scene = flock(60, tags=2, reach=500, stations=stations)
    for found in scene.detections:
        if not is_tag(found) and scene.random.uniform() < share:
            found["t"] += scene.random.uniform(50e-9, 2e-6)
    assert scene.rms(trusted(scene, between(locate(scene), 10), 0.95, 0.9)) < 1.5


def test_the_track_follows_a_take_off_that_first_looks_like_an_echo():
    scene = Simulation(200, THREE, sigma=3e-9, beacons={})
    # Along the hyperbola of two stations, where a late time at the third would put it.
    away = sum(np.array(THREE[name][:2]) / np.hypot(*THREE[name][:2]) for name in ("hill", "tower"))
    away /= np.hypot(*away)
    for time in range(0, 200, 8):
        scene.send("owl", time, scene.place(*away * 10 * max(time - 121, 0)), scene.sigma)
    first, *later = between(locate(scene), 121)
    assert first["status"] != "off_track" and not first["speed"] < 1
    assert later[0]["status"] in ("ok", "unchecked") and set(statuses(later[1:])) == {"ok"}
    assert [fix["speed"] for fix in later] == pytest.approx([10] * len(later), abs=2)


def test_many_wrong_times_among_many_stations_are_dropped_and_not_taken_for_noise():
    places = np.random.default_rng(0).uniform((-6000, -6000, 20), (6000, 6000, 90), (30, 3))
    stations = {f"s{index}": tuple(place) for index, place in enumerate(places)}
    scene = flock(12, reach=3000, stations=stations, beacons={})
    for found in scene.detections:
        if scene.random.uniform() < 0.1:
            found["t"] += scene.random.uniform(50e-9, 2e-6)
    assert scene.rms(trusted(scene, locate(scene), 0.97, 0.9)) < 0.5
