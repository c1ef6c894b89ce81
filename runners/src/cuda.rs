//! Runs PTX on the first NVIDIA GPU. The driver is loaded at run time, so building needs no CUDA.

// The driver's calls are foreign. Each is given buffers that outlive it, and a kernel is trusted to keep to its own.
#![allow(unsafe_code)]

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use cudarc::driver::sys::{self, CUevent_flags, CUfunction_attribute};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, DriverError, LaunchConfig, PushKernelArg};
use tepui_ptx::Kernel;

use crate::device::{Stop, TIMED_RUNS};
use crate::dispatch::Dispatch;
use crate::simulator::MARGINS;

impl From<DriverError> for Stop {
    fn from(error: DriverError) -> Stop {
        Stop::Fail(format!("CUDA: {:?}", error.0))
    }
}

pub struct Gpu {
    context: Arc<CudaContext>,
    /// Locked while a kernel runs.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Holds a dispatch's memory between its margins, so that bindings alias as they should.
    arena: Option<CudaSlice<u8>>,
    /// Whether a kernel has faulted, after which the driver refuses the whole process.
    is_lost: bool,
}

impl State {
    /// A GPU that has no room for the whole of the last margin gets a short one.
    fn arena(&mut self, stream: &Arc<CudaStream>, length: usize) -> Result<&mut CudaSlice<u8>, Stop> {
        let [before, after] = MARGINS.map(|bytes| bytes as usize);
        let least = length + 2 * before;
        let arena = match self.arena.take().filter(|arena| arena.len() >= length + before + after) {
            Some(arena) => arena,
            None => stream.alloc_zeros(least + after).or_else(|_| stream.alloc_zeros(least))?,
        };
        Ok(self.arena.insert(arena))
    }
}

impl Gpu {
    pub fn open() -> Result<Gpu, Stop> {
        if !unsafe { sys::is_culib_present() } {
            return Err(Stop::fail("no NVIDIA GPU: the CUDA driver's library is not installed"));
        }
        let context = CudaContext::new(0).map_err(|error| Stop::from(error).at("no NVIDIA GPU"))?;
        match context.compute_capability()? {
            (major @ ..8, minor) => Err(Stop::Fail(format!("the GPU is sm_{major}{minor}, and the PTX needs sm_80"))),
            _ => Ok(Gpu { context, state: Mutex::default() }),
        }
    }

    /// Leaves the results in the dispatch's memory, and returns the time between events around the kernel. If it is
    /// timed, that is the least of several runs on the same input.
    pub fn run(&self, kernel: &Kernel, dispatch: &mut Dispatch, is_timed: bool) -> Result<Duration, Stop> {
        let module = self.context.load_module(kernel.text.as_str().into());
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.is_lost {
            return Err(Stop::fail("an earlier kernel faulted, and the driver takes no more from this process"));
        }
        let function = module?.load_function(Kernel::ENTRY)?;
        let (launch, stream, length) = (&kernel.launch, self.context.default_stream(), dispatch.memory.len());
        let shared_mem_bytes = launch.dynamic_shared_bytes();
        if shared_mem_bytes != 0 {
            let most = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            let refusal = |_| Stop::unsupported(format_args!("{shared_mem_bytes} bytes of shared memory on this GPU"));
            function.set_attribute(most, shared_mem_bytes as i32).map_err(refusal)?;
        }
        let start = MARGINS[0] as usize;
        let mut memory = state.arena(&stream, length)?.slice_mut(start..start + length);
        let arguments = dispatch.ptx_arguments(launch, memory.device_ptr(&stream).0)?;
        if dispatch.workgroups.contains(&0) || length == 0 {
            return Ok(Duration::ZERO);
        }
        let config = LaunchConfig {
            grid_dim: dispatch.workgroups.into(),
            block_dim: launch.workgroup_size.into(),
            shared_mem_bytes,
        };
        let input = stream.clone_htod(&dispatch.memory)?;
        let mut least = f32::MAX;
        for _ in 0..if is_timed { TIMED_RUNS } else { 1 } {
            stream.memcpy_dtod(&input, &mut memory)?;
            let start = stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT))?;
            // The driver takes a pointer to the parameter, and reads as many bytes as the module declares.
            unsafe { stream.launch_builder(&function).arg(&arguments[0]).launch(config) }?;
            let end = stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
            if let Err(fault) = stream.synchronize() {
                state.is_lost = true;
                return Err(fault.into());
            }
            least = least.min(start.elapsed_ms(&end?)?);
        }
        stream.memcpy_dtoh(&memory, &mut dispatch.memory)?;
        stream.synchronize()?;
        Ok(Duration::from_secs_f32(least.max(0.0) / 1e3))
    }
}
