# Functions that make and enter the private environments. The scripts beside this folder source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# Not in the checkout: CMake refuses to export NumPy's headers from within a source folder.
envs=${OBJREC_ENVS:-${XDG_CACHE_HOME:-$HOME/.cache}/ros_objrec}
mkdir -p "$envs"
checkout=$(cksum <<<"$root" | cut -d' ' -f1)  # checkouts share all but their own build

say() { echo "ros_objrec: $*" >&2; }
fail() { say "$*"; exit 1; }

# logged LOG COMMAND...: stays quiet unless the command fails.
logged() {
  local log=$1; shift
  "$@" >"$log" 2>&1 || { tail -n 40 "$log" >&2; fail "that failed; the whole output is in $log"; }
}

# once STAMP KEY COMMAND...: runs the command unless it has already succeeded for this key.
once() {
  local stamp=$1 key; key=$(cksum <<<"$envs $2"); shift 2
  (
    flock 9
    [[ -f $stamp && $(<"$stamp") == "$key" ]] || { "$@"; echo "$key" >"$stamp"; }
  ) 9>"$stamp.lock"
}

# install_system PACKAGE...: installs Debian packages as root, and otherwise names them.
install_system() {
  [[ $EUID == 0 ]] && command -v apt-get >/dev/null ||
    fail "missing: $*. On Debian or Ubuntu: sudo apt-get install $*"
  say "installing $*"
  logged "$envs/apt.log" flock "$envs/apt.lock" env DEBIAN_FRONTEND=noninteractive \
    sh -c 'apt-get update && apt-get install -y --no-install-recommends "$@"' - "$@"
}

# find_python PATTERN: prints an interpreter whose version matches, from PATH or pyenv.
find_python() {
  local python
  for python in python3 python3.{15..10} "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*/bin/python3; do
    if [[ $("$python" -V 2>/dev/null) == Python\ $1.* ]]; then
      "$python" -c 'import sys; print(sys.executable)'
      return
    fi
  done
  return 1
}

make_venv() {
  local venv=$envs/$1 python=$2 list lists=(); shift 2
  for list; do lists+=(-r "$root/scripts/env/$list.txt"); done
  "$python" -c 'import ensurepip' 2>/dev/null ||
    install_system "$("$python" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])')"
  say "installing Python packages into $venv"
  logged "$venv.log" "$python" -m venv --clear "$venv"
  logged "$venv.log" "$venv/bin/python" -m pip install "${lists[@]}"
}

# use_venv NAME PYTHON_VERSION LIST...: enters a virtual environment with these requirement lists.
use_venv() {
  local name=$1 version=$2 python; shift 2
  unset PYTHONPATH
  python=$(find_python "$version") ||
    fail "the $name environment needs Python $version, which is neither on PATH nor in pyenv"
  once "$envs/$name.stamp" "$python $(cat "$root"/scripts/env/*.txt)" make_venv "$name" "$python" "$@"
  export PATH=$envs/$name/bin:$PATH
}

need_headers() {
  [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ||
    install_system "$(python3 -c 'import sys; print("python3.%d-dev" % sys.version_info[1])')"
}

kernel_sources() { cat "$root/setup.py" "$root"/ros_objrec/core/kernels/*.py; }

compile_kernels() {
  command -v gcc >/dev/null || install_system gcc libc6-dev
  need_headers
  say "compiling the kernels"
  rm -rf "$1"
  (cd "$root"; logged "$1.log" python3 setup.py build_ext -j 2 -b "$1" -t "$1/temp")
}

# use_core NAME PYTHON_VERSION LIST...: as use_venv, with this checkout's kernels on the path.
use_core() {
  local kernels=$envs/$1/kernels-$checkout
  use_venv "$@"
  once "$kernels.stamp" "$(kernel_sources)" compile_kernels "$kernels"
  export PYTHONPATH=$kernels
}

# build_into SPACE COLCON_ARGUMENT...
build_into() {
  local space=$1; shift
  say "building into $space (about a minute the first time)"
  logged "$space.log" colcon --log-base /dev/null build "$@" \
    --build-base "$space/build" --install-base "$space/install" \
    --cmake-force-configure --cmake-args "-DPython3_EXECUTABLE=$(command -v python3)"
}

enter() { set +u; source "$1/install/local_setup.bash"; set -u; }

build_stand_ins() {
  # The wheels name include folders of the machine that built them, which CMake refuses.
  sed -i -E 's#/opt/python/[^;"]*##g' "$1"/share/*/cmake/*rosidl_generator_pyExport.cmake
  rm -rf "$1/stand_ins"
  build_into "$1/stand_ins" --paths "$root"/scripts/stand_ins/*_msgs
}

use_wheels() {
  local venv=$envs/$1 version tool missing=()
  [[ $(uname -sm) == "Linux x86_64" ]] ||
    fail "the ROS wheels are for Linux on x86-64; install ROS 2 and source its setup.bash"
  for tool in cmake g++ make; do command -v $tool >/dev/null || missing+=("$tool"); done
  ((${#missing[@]} == 0)) || install_system "${missing[@]}"
  # The wheels stop at the version in .python-version. The demo also runs on the older ones.
  version=$(<"$root/.python-version")
  find_python "$version" >/dev/null || version='3.1[0-3]'
  [[ $1 != jazzy ]] || version=3.12
  unset ROS_DISTRO RMW_IMPLEMENTATION COLCON_PREFIX_PATH LD_LIBRARY_PATH
  use_venv "$1" "$version" "$1"

  # Left to themselves, the wheels restart each Python with this path in a random order.
  LD_LIBRARY_PATH=$(printf '%s:' "$venv"/lib/python3*/site-packages/ros_*.libs)$venv/lib
  export LD_LIBRARY_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE=1
  export AMENT_PREFIX_PATH=$venv CMAKE_PREFIX_PATH=$venv
  need_headers
  once "$venv/stand_ins.stamp" "$(cat "$root"/scripts/stand_ins/*/msg/*)" build_stand_ins "$venv"
  enter "$venv/stand_ins"
}

use_sourced() {
  command -v colcon >/dev/null || install_system python3-colcon-common-extensions
  python3 -c 'import aiohttp, click, cv2, openpyxl, PIL, scipy, tqdm, yaml
import rclpy, tf2_ros, vision_msgs' ||
    fail "ROS $ROS_DISTRO lacks a dependency. Run: rosdep install --from-paths $root --ignore-src"
}

# use_ros: puts ROS and the built package on the paths. OBJREC_ROS picks kilted or jazzy wheels.
use_ros() {
  local space
  if [[ -z ${OBJREC_ROS:-} && -n ${ROS_DISTRO:-} ]]; then
    use_sourced
    space=$envs/sourced-$ROS_DISTRO
  elif [[ ${OBJREC_ROS:=kilted} == kilted || $OBJREC_ROS == jazzy ]]; then
    export OBJREC_ROS
    use_wheels "$OBJREC_ROS"
    space=$envs/$OBJREC_ROS/package
  else
    fail "OBJREC_ROS is '$OBJREC_ROS'; give kilted or jazzy"
  fi
  space+=-$checkout
  # Installed files are links, so only a new file, an interface or a kernel needs a build.
  once "$space.stamp" "$(
    cd "$root"
    cat CMakeLists.txt package.xml action/* msg/* srv/*
    kernel_sources
    find ros_objrec config launch -type f -not -name '*.pyc' | sort
  )" build_into "$space" --paths "$root" --symlink-install
  enter "$space"
  export PATH=$space/install/ros_objrec/lib/ros_objrec:$PATH
}
