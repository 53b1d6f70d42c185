//! Plans, exports of the wiring, and the work order.

use crate::support::Home;

const DEMO: &str = "--demo healthy --size 40";

#[test]
fn the_exported_sheet_is_a_plan_and_two_crossed_cables_are_one_swap() {
    let home = Home::new();
    let sheet = home.run(&format!("topology {DEMO} --format csv")).exits(0).out;
    home.write("plan.csv", &sheet);
    let same = home.run(&format!("fabric {DEMO} --plan plan.csv --json")).exits(0).json();
    assert_eq!(same["cabling"], serde_json::json!([]));

    let crossed =
        sheet.replace("leaf01,switch,1,", "@").replace("leaf01,switch,2,", "leaf01,switch,1,");
    home.write("plan.csv", crossed.replace('@', "leaf01,switch,2,"));
    let ran =
        home.run(&format!("fabric {DEMO} --plan plan.csv --json --work-order order.csv")).exits(1);
    let [swap] = &ran.json()["cabling"].as_array().unwrap().clone()[..] else {
        panic!("{}", ran.out)
    };
    assert!(swap["kind"] == "swapped" && swap["ends"].as_array().unwrap().len() == 4, "{swap}");
    let order = home.read("order.csv");
    let rows: Vec<_> = order.lines().skip(1).collect();
    assert!(
        rows[0].starts_with(
            "R01,12,gpu002 mlx5_0,,,,leaf01,1/1/2 (port 2),cable,fail,cable serial MT"
        ),
        "{order}"
    );
    assert!(rows[1].starts_with("R01,2,gpu001 mlx5_0,") && rows.len() == 2, "{order}");
    home.run(&format!("fabric {DEMO} --work-order order.csv")).exits(2).says("already exists");
}

#[test]
fn a_plan_of_another_site_is_said_once() {
    let home = Home::new();
    let rows: String = (0..5000).map(|number| format!("n{number},1,sw{number},1\n")).collect();
    home.write("plan.csv", format!("StartDevice,StartPort,EndDevice,EndPort\n{rows}"));
    let ran =
        home.run(&format!("fabric {DEMO} --plan plan.csv")).exits(2).says("no switch of the plan");
    assert!(ran.out.len() + ran.err.len() < 1000);
}

#[test]
fn slurm_gets_a_leaf_for_each_unit() {
    let home = Home::new();
    let exported = |format| home.run(&format!("topology {DEMO} --format {format}")).exits(0).out;
    assert_eq!(
        exported("slurm"),
        "SwitchName=su1 Nodes=gpu[001-032]\nSwitchName=su2 Nodes=gpu[033-040]\nSwitchName=top Switches=su[1-2]\n"
    );
    assert!(exported("slurm-block").ends_with("Nodes=gpu[033-040]\nBlockSizes=8,16\n"));
    let yaml: serde_json::Value = serde_saphyr::from_str(&exported("slurm-yaml")).unwrap();
    assert_eq!(yaml[0]["tree"]["switches"][2]["children"], "su[1-2]");
    assert!(exported("dot").contains("\"gpu040\" -- \"leaf16\";"));
}

#[test]
fn a_record_gives_its_work_order_as_a_page() {
    let home = Home::new();
    home.run("verify --demo bringup --record r").exits(1);
    home.run("audit export r --format work-order")
        .exits(0)
        .says("<b>R21 U2</b>")
        .says("sharpdeck retest 'leaf21 port 17'");
}
