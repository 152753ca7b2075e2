//! Dead code elimination.

pass! {
    /// Drops the instructions that no result or side effect needs, and the computations that nothing calls.
    ///
    /// ```text
    /// x = f32[4] parameter(0)
    /// unused = exponential(x)     =>     x = f32[4] parameter(0)
    /// ROOT y = negate(x)                 ROOT y = negate(x)
    /// ```
    pub Dce, "dce", "drops unused instructions and computations",
    |module| {
        let effects = module.side_effects()?;
        let mut changed = false;
        for id in module.callees_first()? {
            changed |= module[id].remove_dead(|instruction| effects.of(instruction));
        }
        Ok(module.remove_unreachable()? | changed)
    }
}
