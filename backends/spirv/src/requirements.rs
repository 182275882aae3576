//! What a device must have in order to run a module, under Vulkan's own names.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, ExecutionMode, StorageClass};
use std::collections::BTreeSet;
use tine_backend::Error;

#[derive(Clone, Debug, Default)]
pub struct Requirements {
    /// To be enabled when the device is created.
    pub features: BTreeSet<String>,
    /// Of `VkPhysicalDeviceFloatControlsProperties`, which must be true.
    pub properties: BTreeSet<String>,
}

/// Reads them from a module that this back end wrote.
pub fn requirements(spirv: &[u8]) -> Result<Requirements, Error> {
    let module =
        rspirv::dr::load_bytes(spirv).map_err(|error| Error::Internal(error.to_string()))?;
    let mut needed = Requirements::default();
    for capability in &module.capabilities {
        let feature = match capability.operands[0].unwrap_capability() {
            Capability::Int64 => "shaderInt64",
            Capability::Float64 => "shaderFloat64",
            Capability::StorageBuffer8BitAccess => "storageBuffer8BitAccess",
            Capability::StorageBuffer16BitAccess => "storageBuffer16BitAccess",
            _ => continue,
        };
        needed.features.insert(feature.into());
    }
    let types = || module.types_global_values.iter();
    let is_wide = |ty| {
        types()
            .any(|it| it.result_id == ty && it.operands.first() == Some(&Operand::LiteralBit32(64)))
    };
    for atomic in module.all_inst_iter().filter(|it| it.class.opname.starts_with("Atomic")) {
        if is_wide(atomic.result_type) {
            let defined = |id| module.all_inst_iter().find(|it| it.result_id == id);
            let pointer =
                defined(atomic.operands[0].id_ref_any()).and_then(|it| defined(it.result_type));
            let in_group = Operand::StorageClass(StorageClass::Workgroup);
            needed.features.insert(match pointer.is_some_and(|it| it.operands[0] == in_group) {
                true => "shaderSharedInt64Atomics".into(),
                false => "shaderBufferInt64Atomics".into(),
            });
        }
    }
    for mode in &module.execution_modes {
        let [_, Operand::ExecutionMode(mode), Operand::LiteralBit32(bits)] = mode.operands[..]
        else {
            continue;
        };
        needed.properties.insert(match mode {
            ExecutionMode::RoundingModeRTE => format!("shaderRoundingModeRTEFloat{bits}"),
            ExecutionMode::SignedZeroInfNanPreserve => {
                format!("shaderSignedZeroInfNanPreserveFloat{bits}")
            }
            _ => continue,
        });
    }
    Ok(needed)
}
