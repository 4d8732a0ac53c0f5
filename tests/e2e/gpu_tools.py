"""Stands in for nvidia-smi, amd-smi and rocm-smi: `gpu_tools.py STATE TOOL ARGUMENT...`.

STATE is a JSON file with the cards. The output follows nvidia-smi's manual and recorded reports, and the source of
AMD's tools. An argument that the real tool lacks is refused.
"""

import json
import sys
from pathlib import Path

MIB = 1 << 20


def nvidia_uuid(index):
    return f"GPU-{index:08x}-7d19-9063-b049-1e69664bb298"


def mig_uuid(index, number):
    return f"MIG-{index:04x}{number:04x}-d268-5f0b-8ab3-4b1c3a1c9e11"


def amd_serial(index):
    return f"0{index}8287300da37c72"


def nvidia_processes(card):
    """Those of its MIG devices are listed under the card's own UUID."""
    return card["processes"] + [process for device in card["mig"] for process in device["processes"]]


def nvidia_report(cards):
    def tags(**values):
        return "".join(f"<{name}>{value}</{name}>\n" for name, value in values.items())

    def mib(figure):
        return f"{figure} MiB" if isinstance(figure, int) else figure.strip("[]")

    text = '<?xml version="1.0" ?>\n<nvidia_smi_log>\n' + tags(attached_gpus=len(cards))
    for index, card in enumerate(cards):
        devices = processes = ""
        for number, device in enumerate(card["mig"]):
            ids = tags(gpu_instance_id=device.get("gi", number + 3), compute_instance_id=device.get("ci", 0))
            memory = tags(total="19968 MiB", reserved="0 MiB", used=mib(device["used"]))
            bar1 = tags(total="32767 MiB", used="0 MiB")
            devices += tags(mig_device=tags(index=number) + ids + tags(fb_memory_usage=memory, bar1_memory_usage=bar1))
            for pid, name, used in device["processes"]:
                processes += tags(process_info=ids + tags(pid=pid, type="C", process_name=name, used_memory=mib(used)))
        content = tags(mig_devices=devices or "None", uuid=nvidia_uuid(index), gpu_module_id=1, processes=processes)
        text += f'<gpu id="00000000:0{index}:00.0">\n{content}</gpu>\n'
    return text + "</nvidia_smi_log>"


def nvidia_smi(state, arguments):
    cards = state["cards"]
    if arguments == ["-q", "-x"] and state.get("has_report", True):
        return nvidia_report(cards)
    lines = []
    if arguments == ["-L"]:
        for index, card in enumerate(cards):
            lines.append(f"GPU {index}: {card['name']} (UUID: {nvidia_uuid(index)})")
            lines += [f"  MIG 1g.20gb     Device  {n}: (UUID: {mig_uuid(index, n)})" for n in range(len(card["mig"]))]
        return "\n".join(lines)
    query, _, fields = arguments[0].partition("=")
    assert arguments[1:] == ["--format=csv,noheader,nounits"]
    for index, card in enumerate(cards):
        if query == "--query-gpu":
            figures = {"memory.used": card["used"], "memory.total": card["total"], "utilization.gpu": card["load"]}
            rows = [{"index": index, "uuid": nvidia_uuid(index), "name": card["name"], **figures}]
            rows[0]["compute_mode"] = card.get("mode", "Default")
            rows[0]["mig.mode.current"] = card.get("mig_mode", "Enabled" if card["mig"] else "[N/A]")
        else:
            assert query == "--query-compute-apps"
            rows = [
                {"gpu_uuid": nvidia_uuid(index), "pid": pid, "process_name": name, "used_memory": used}
                for pid, name, used in nvidia_processes(card)
            ]
        lines += [", ".join(str(row[field]) for field in fields.split(",")) for row in rows]
    return "\n".join(lines)


def amd_smi(state, arguments):
    """`rocm` 6 lacks `list -e`. Version 7 wraps the metrics, and may print a notice first."""

    def quantity(figure, unit, scale=1):
        return {"value": figure * scale, "unit": unit} if isinstance(figure, int) else "N/A"

    is_new = state.get("rocm", 7) >= 7
    entries = []
    for index, card in enumerate(state["cards"]):
        serial = amd_serial(index)
        if arguments == ["list", "--json"] or (is_new and arguments == ["list", "-e", "--json"]):
            entry = {"uuid": f"{serial[:2]}ff740f-0000-1000-80{serial[2:4]}-{serial[4:]}"}
            entry["node_id"] = card.get("node", index + 2)
            if "-e" in arguments:
                entry["hip_uuid"] = f"GPU-{serial}"
        elif arguments == ["metric", "--usage", "--mem-usage", "--json"]:
            usage = {"gfx_activity": quantity(card["load"], "%")} if isinstance(card["load"], int) else "N/A"
            memory = {"total_vram": quantity(card["total"], "MB"), "used_vram": quantity(card["used"], "MB")}
            entry = {"usage": usage, "mem_usage": memory}
        else:
            assert arguments == ["process", "--json"]
            processes = [
                {"name": name, "pid": pid, "memory_usage": {"vram_mem": quantity(used, "B", MIB)}}
                for pid, name, used in card["processes"]
            ]
            entry = {"process_list": [{"process_info": p} for p in processes or ["No running processes detected"]]}
        entries.append({"gpu": index, **entry})
    if not is_new:
        return json.dumps(entries, indent=4)
    notice = "WARNING: User is missing the following required groups: video. Please add user to these groups.\n"
    return notice + json.dumps({"gpu_data": entries} if arguments[0] == "metric" else entries, indent=4)


def rocm_smi(state, arguments):
    def text(figure, scale=1):
        return str(figure * scale) if isinstance(figure, int) else "N/A"

    assert "--json" in arguments
    cards = {}
    for index, card in enumerate(state["cards"]):
        answers = {
            "--showuniqueid": {"Unique ID": hex(int(amd_serial(index), 16))},
            "--showproductname": {"Card Series": card["name"], "Node ID": text(card.get("node", index + 2))},
            "--showuse": {"GPU use (%)": text(card["load"])},
            "--showmeminfo": {"VRAM Total Memory (B)": text(card["total"], MIB)},
            "vram": {"VRAM Total Used Memory (B)": text(card["used"], MIB)},
            "--json": {},
        }
        cards[f"card{index}"] = {key: value for word in arguments for key, value in answers[word].items()}
    return json.dumps(cards)


if __name__ == "__main__":
    tool = {"nvidia-smi": nvidia_smi, "amd-smi": amd_smi, "rocm-smi": rocm_smi}[sys.argv[2]]
    print(tool(json.loads(Path(sys.argv[1]).read_text()), sys.argv[3:]))
