"""The manual's code runs, its commands parse, and its links and tables are true."""

import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import get_args

import gymnasium as gym
import pytest
import torch

import isogym
from isogym import cli
from isogym.envs import mdp
from isogym.errors import ConfigError
from isogym.isaaclab.rl.verbs import VERBS
from isogym.sim import physics_cfg
from isogym.tasks.launch import Launch
from isogym.usd import Feature

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def prose(text):
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def anchors(text):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(text), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(read(page))):
        target = page.parent / (path or page.name)
        if not target.exists() or (anchor and anchor not in anchors(read(target))):
            broken.append((path, anchor))
    return broken


def shell_lines(text):
    return [line for block in blocks(text, "sh") for line in block.replace("\\\n", " ").splitlines()]


def isogym_commands(text):
    """The arguments of each, as bash splits and expands them."""
    for line in shell_lines(text):
        if found := re.search(r"(?:^(?:\w+=\S* )*isogym|-m isogym) (.*)", line.replace("<run>", "RUN")):
            command = ["bash", "-fc", f"printf '%s\\n' {found[1]}"]
            yield subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()


def check_command(arguments):
    """It parses. If its task is registered, that task has the recipe and the settings that it names."""
    if arguments[0] == "isaaclab":
        program = cli.isaaclab._parser().parse_args(arguments[1:]).program
        assert program[0] in VERBS or program[0].endswith(".py")
        return
    command, tokens = cli.parse(arguments)
    tasks = getattr(command, "task", None) or ()
    for task in [tasks] if isinstance(tasks, str) else tasks:
        name = task.rpartition(":")[2]
        if name in isogym.list_tasks():
            trainer = {key: getattr(command, key, None) for key in ("rl_library", "algorithm", "recipe")}
            launch = Launch(name, **trainer).with_tokens([*tokens, *getattr(command, "sweep", ())])
            launch.env_cfg()
            if arguments[0] == "train":
                launch.agent_cfg()
        else:
            assert ":" in task or task in ("TASK", "Pup-Walk-v0"), f"No such task is shipped: {task}"


@each_page
def test_a_pages_code_runs_and_its_tasks_step(page, tmp_path, monkeypatch):
    text = read(page)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    known = set(gym.registry)
    for index, code in enumerate(blocks(text, "python")):
        (script := tmp_path / f"block_{index}.py").write_text(code, encoding="utf-8")  # Warp reads its source there
        if "isaaclab.install(" in code:  # which lasts as long as its process
            subprocess.run([sys.executable, script], check=True)
        else:
            runpy.run_path(str(script), run_name=f"{page.stem}_{index}".replace("-", "_"))
    for task in set(gym.registry) - known:
        if commands := [each for each in isogym_commands(text) if any(word.endswith(f":{task}") for word in each)]:
            for arguments in commands:
                check_command(arguments)
            with gym.make(task, num_envs=8, seed=0) as env:
                env.reset()
                assert env.step(torch.zeros(env.action_space.shape))[1].isfinite().all()
        del gym.registry[task]


@each_page
def test_a_pages_links_lead_to_files_and_headings(page):
    assert broken_links(page) == []


@each_page
def test_a_pages_commands_parse_and_its_scripts_exist(page):
    text = read(page)
    for arguments in isogym_commands(text):
        check_command(arguments)
    ours = "\n".join(line for line in text.splitlines() if "isogym isaaclab" not in line)  # those run a project's
    for path in re.findall(r"(?<![\w/.-])((?:benchmarks|examples|scripts|tests)/[\w/.-]*\w)", ours):
        assert (ROOT / path).exists()


def test_the_checks_notice_mistakes(tmp_path):
    (page := tmp_path / "a.md").write_text("# It's `here`\n\n[a](#its-here) [b](a.md#gone) [c](b.md)", encoding="utf-8")
    assert broken_links(page) == [("a.md", "gone"), ("b.md", "")]
    for line, error in [
        ("isogym train --task Ant-Direct-v0 --iterations 3", SystemExit),
        ("isogym train --task Ant-Direct-v0 \\\n  agent.{actor,critik}.hidden_dims=[8]", ConfigError),
        ("torchrun -m isogym train --task Ant-Direct-v9", AssertionError),
        ("isogym isaaclab --asset map.toml train", SystemExit),
    ]:
        (arguments,) = isogym_commands(f"```sh\n{line}\n```")
        with pytest.raises(error):
            check_command(arguments)


def test_the_index_and_the_readme_list_every_page():
    pages = {page.name for page in PAGES[1:]} - {"index.md"}
    assert set(re.findall(r"^\| \[.*?\]\((.*?)\)", read(ROOT / "docs/index.md"), re.MULTILINE)) == pages
    assert set(re.findall(r"\]\(docs/([\w-]+\.md)", read(ROOT / "README.md"))) >= pages


def test_every_command_has_its_help_in_the_manual(capsys):
    with pytest.raises(SystemExit):
        cli.main(["--help"])
    commands = re.search(r"\{([a-z,]+)\}", capsys.readouterr().out)[1].split(",")
    assert set(re.findall(r"<!-- isogym (\w+) --help -->", read(ROOT / "docs/commands.md"))) == set(commands)


def test_every_shipped_task_is_listed():
    text = read(ROOT / "docs/tasks.md")
    command = [sys.executable, "-c", "import isogym; print(*isogym.list_tasks())"]  # other tests register their own
    shipped = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert sorted(re.findall(r"^\| `(.*-v\d+)`", text, re.MULTILINE)) == shipped


def test_the_support_table_is_true():
    header, _, *rows = re.search(r"(\|.*\n)+", read(ROOT / "docs/backends.md"))[0].splitlines()
    names, *cells = ([cell.strip(" `").lower() for cell in row.split("|")[1:-1]] for row in (header, *rows[2:]))
    assert [row[0] for row in cells] == list(get_args(Feature))
    for column, name in enumerate(names[1:], start=1):
        assert {row[0] for row in cells if not row[column].startswith("no")} == physics_cfg(name).features


def test_every_term_is_listed():
    library = read(ROOT / "docs/term-library.md")
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", library, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(mdp.__all__)
